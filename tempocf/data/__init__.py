"""From a file, a download or a generator to `Ratings`."""
