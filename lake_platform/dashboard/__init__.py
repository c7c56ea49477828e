"""The static site for people who only read: its layout, how it is built, and a server for it."""
