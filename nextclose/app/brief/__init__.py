"""The brief and the alerts, and sending them."""
