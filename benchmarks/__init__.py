"""Speed and memory, side by side with other environments. See docs/performance.md."""
