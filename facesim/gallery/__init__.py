"""What is stored. Transactions are opened only inside this package, through a `Store`."""
