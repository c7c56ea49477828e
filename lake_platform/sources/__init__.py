"""Where files come from, and how they get into bronze: the inbox, HTTP and replicas."""
