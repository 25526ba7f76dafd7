text = picture = None
