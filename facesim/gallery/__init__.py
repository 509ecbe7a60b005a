"""The stored people and their photos. Transactions are opened through a `Store`."""
