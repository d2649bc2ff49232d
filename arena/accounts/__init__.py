"""Who may run the site: sign-in links and the first admin."""
