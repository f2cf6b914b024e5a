"""When the work is done that keeps a service fresh: forecasts after each close, and a challenger each week."""
