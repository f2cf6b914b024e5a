"""Price files as people save them, read into `Bars`."""
