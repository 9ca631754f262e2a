"""What a fit returns, in the user's units."""
