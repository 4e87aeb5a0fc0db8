"""Whether data may be destroyed, and who answers for it: holds, retention, quotas and exports."""
