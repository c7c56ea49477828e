"""What a domain declares. Plain data: importing it loads no engine and opens no connection."""
