from handspan.validation import first_mistake

__all__ = ["first_mistake"]
