"""The files of a project: which there are, their digests, and what git knows about them.

Start with snapshot.py, which joins listing.py and digest.py. The loops over files are tuned for
projects of 300,000. No link is followed, and no credential file is opened.
"""
