"""The files that an audit writes, and its verdict in words."""
