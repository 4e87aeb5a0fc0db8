def guard_pages(get_response):
    return get_response
