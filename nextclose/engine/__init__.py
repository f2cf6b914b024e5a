"""Each use of nextclose as a plain function with its guards, for the library, routes, commands and schedule."""
