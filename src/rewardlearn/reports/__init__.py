"""Reports on finished runs, from their folders alone: tables for the terminal, and one page."""
