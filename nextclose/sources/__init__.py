"""Where prices and holdings come from: providers, local files, and the readers of both."""
