def print_cost(clone):
    pass
