"""Results as people and other programs see them: terminal, HTML, tables and plots."""
