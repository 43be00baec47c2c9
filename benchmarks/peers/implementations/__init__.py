"""The peers. Only a worker imports them, and only the one that it times."""
