import secrets

import factory


def marker():
    """A word that appears nowhere else."""
    return "mk" + secrets.token_hex(8)


class MessageFactory(factory.DictFactory):
    role = factory.Iterator(["user", "assistant"])
    content = factory.Faker("sentence", nb_words=12)
