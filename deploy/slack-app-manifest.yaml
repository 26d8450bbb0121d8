# Create an app from this at https://api.slack.com/apps, install it, and invite it to the channel.
# Keep the app internal to your workspace: Slack gives distributed apps far fewer history calls.
display_information:
  name: nodefall
  description: Says which Pods were on lost Kubernetes Nodes, and whether they are back.
features:
  bot_user:
    display_name: nodefall
    always_online: false
oauth_config:
  scopes:
    bot:
      # Posts and edits its messages, and removes a duplicate.
      - chat:write
      # Looks for its own message after a post with no clear answer.
      # For a private channel, use groups:history instead.
      - channels:history
settings:
  org_deploy_enabled: false
  socket_mode_enabled: false
  token_rotation_enabled: false
