"""The lab: accounts, sign-ins, API tokens and the audit log."""
