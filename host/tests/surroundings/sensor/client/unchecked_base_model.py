"""Builds a model without validating, under the names that a generated client has for that."""


def construct_type(*, type_, object_):
    return type_.model_construct(**object_)
