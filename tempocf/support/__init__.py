"""What every layer needs: errors, settings, safe files, threads and the kernel compiler."""
