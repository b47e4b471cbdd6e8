"""What the site's operator needs: logs, probes, metrics, retention, and backups."""
