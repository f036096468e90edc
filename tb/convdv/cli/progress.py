"""TRANSITION: use the console of RunOptions."""

from .terminal import Terminal

progress = Terminal().progress
print_problem = Terminal().problem
