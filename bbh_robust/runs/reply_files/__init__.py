"""Reads replies that were made elsewhere, telling each file's format by what it holds."""

from bbh_robust.runs.reply_files.reply_set import read_replies
