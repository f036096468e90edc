"""The bench's side of each operation: its draws and data, its coverage bins, its shrink steps and its named tests.

Each module or folder here registers one subclass of `convdv.stimulus.operation.OperationSupport`, and is found by
itself, as are the tests in it. Those have a file of their own, since they need pyuvm, which is slow to import.
`shared` holds what several operations build on.
"""
