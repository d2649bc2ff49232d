"""Snapshots of fitted boards, and their pages."""
