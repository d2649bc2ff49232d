"""What an operator needs: health, metrics, backup and restore."""
