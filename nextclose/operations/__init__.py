"""What keeps a service fresh: the schedule, the gate, the track record and backups."""
