"""Who may act: logins, roles, tokens and sign-in links."""
