"""The pages for imports, exports, researchers, tokens and erasing."""
