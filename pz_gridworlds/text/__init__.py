"""Games as text, and language models in their seats. See docs/language_models.md."""

from .calls import CallLimitError
from .chat import chat_model
from .env import text_env
from .player import TextPlayer

__all__ = ["CallLimitError", "TextPlayer", "chat_model", "text_env"]
