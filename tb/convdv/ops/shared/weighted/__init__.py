"""What convolutions and matrix products share: the data and the bins of sums of weighted terms."""
