def context(request, scope, name):
    return {}
