"""Servers with planted flaws and safe look-alikes, and the check of what audits say of them."""
