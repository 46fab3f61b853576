# Your settings for agentcli, in every folder. Remove the # from a line to use it.
# With none of them, the model is that of the first provider whose key is set.

# model: own
# small_model: own

# models:
#   own:
#     id: openai/qwen3-coder
#     base_url: http://127.0.0.1:1234/v1
#     context_tokens: 128000
#     price: {input: 0, output: 0}

# limits:
#   session_cost: 20.00

# theme: dark
