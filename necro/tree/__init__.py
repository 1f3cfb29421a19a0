"""The files of a project: listing, digests, git, and the credential and link rules."""
