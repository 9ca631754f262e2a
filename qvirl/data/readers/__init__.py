"""Files of demonstrations. A reader names a layout's arrays, and `endings` makes them steps."""
