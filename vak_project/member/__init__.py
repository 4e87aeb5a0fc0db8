"""The pages under /me/, where members and guests look after their own data."""
