"""Convolution tests."""

from convdv import RandomJobsTest, conv_jobs


class ConvFprop(RandomJobsTest):
    """int8 forward convolution of every shape, with the whole epilogue."""

    jobs = conv_jobs()
