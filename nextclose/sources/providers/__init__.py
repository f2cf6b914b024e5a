"""What is downloaded: prices through a cache on disk, quotes, listings and earnings days."""
