"""The forges: GitHub, and Gitea or Forgejo."""
