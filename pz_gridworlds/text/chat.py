"""`chat_model`: any server that speaks OpenAI's chat completions."""

from __future__ import annotations

import json
import os
import re
from typing import Any
from urllib.parse import urlsplit

from .. import extras
from ..foundation import checks
from ..policies.naming import CHAT
from ..policies.policy import PolicyError
from ..policies.talk import one_line
from .calls import Completion
from .transcripts import Messages

RETRIES = 5  # the client waits twice as long before each, about 14 s in all
_NO_KEY = "none"  # the client needs one, and would otherwise send OPENAI_API_KEY
_SHORTEST_SECRET = 8  # letters. Local servers take stand-ins such as "x", which prose is full of


def chat_model(name: str, base_url: str | None = None, **keywords: Any) -> ChatModel:
    """A model behind a server, for `TextPlayer`. It needs the extra `chat`.

    Args:
        name: The model's name on that server.
        base_url: Its address, as in `http://127.0.0.1:8000/v1`. By default `OPENAI_BASE_URL`, and
            only then is `OPENAI_API_KEY` sent.
        **keywords: `api_key`, `timeout` and `max_retries` are the client's. The rest, such as
            `temperature`, are sent with each call, and nothing else is.

    Returns:
        A function from chat messages to a reply.
    """
    if not isinstance(name, str) or not name.strip():
        raise ValueError(f"A chat model needs a name, not {checks.shown(name)}")
    key = keywords.pop("api_key", None)
    if base_url is None:
        base_url, key = os.environ.get("OPENAI_BASE_URL"), key or os.environ.get("OPENAI_API_KEY")
    if not base_url:
        raise ValueError(
            "A chat model needs its server's address, and there is no default. Set "
            "OPENAI_BASE_URL, or in Python pass base_url, as in http://127.0.0.1:8000/v1"
        )
    if not str(base_url).strip().startswith(("http://", "https://")):
        raise ValueError("The address of a chat model must start with http:// or https://")
    key = (key or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise ValueError("The API key has a line break or another odd character in it")
    return ChatModel(name, str(base_url).strip(), key, keywords)


class ChatModel:
    """`identity` has all that decides its replies, by which a transcript tells it from others."""

    def __init__(self, model: str, base_url: str, key: str, keywords: dict[str, Any]) -> None:
        extras.require("chat", "openai")
        import openai

        client = openai.OpenAI(
            base_url=base_url,
            api_key=key or _NO_KEY,
            max_retries=keywords.pop("max_retries", RETRIES),
            timeout=keywords.pop("timeout", openai.DEFAULT_TIMEOUT),
        )
        self._create = client.chat.completions.create  # which the client imports only now
        self._model, self._keywords, self._key = model, keywords, key
        self._server = urlsplit(base_url).netloc.rpartition("@")[2]
        self.name = CHAT + model
        sent = {name: value for name, value in keywords.items() if name != "extra_headers"}
        self.identity = json.dumps([model, sent], sort_keys=True, default=repr)

    def __repr__(self) -> str:
        return f"<{self.name} at {self._server}>"

    def __call__(self, messages: Messages) -> str:
        import openai

        try:
            answer = self._create(model=self._model, messages=messages, **self._keywords)  # type: ignore[arg-type]
        except openai.APIStatusError as error:
            problem = f"answered {error.status_code}: {error.body or error.response.text}"
        except openai.APIError as error:
            problem = f"cannot be reached: {error} {error.__cause__ or ''}"
        except json.JSONDecodeError:
            problem = "answered with broken JSON"
        else:
            if (reply := self._reply(answer)) is not None:
                return reply
            shown = (
                answer.to_dict(warnings=False) if isinstance(answer, openai.BaseModel) else answer
            )
            problem = f"answered with no chat completion: {shown}"
        # Outside the handlers, since the client's own error may repeat the key.
        if self._key:
            edge = "" if len(self._key) >= _SHORTEST_SECRET else r"\b"
            problem = re.sub(edge + re.escape(self._key) + edge, "[key]", problem)
        raise PolicyError(f"The server of {self.name}, at {self._server}, {one_line(problem, 600)}")

    def _reply(self, answer: Any) -> Completion | None:
        """The client checks nothing. A model may well say nothing, which is an invalid reply."""
        try:
            text = answer.choices[0].message.content or ""
        except (AttributeError, LookupError, TypeError):
            return None
        if not isinstance(text, str):
            return None
        is_secret = len(self._key) >= _SHORTEST_SECRET
        reply = Completion(text.replace(self._key, "[key]") if is_secret else text)
        tokens = getattr(getattr(answer, "usage", None), "total_tokens", 0)
        reply.tokens = tokens if isinstance(tokens, int) else 0
        return reply
