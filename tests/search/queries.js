// Model-labelled queries of two to five words, as agents send them.

/** Maps a pattern of tool names to queries for which those tools are relevant. */
export const forPi = {
  read: ["view file contents", "open a document", "show source code", "look at a screenshot"],
  "bash|powershell": [
    "run shell command",
    "terminal access",
    "execute a script",
    "run the tests",
    "install a package",
  ],
  edit: ["modify a file", "replace text", "apply a patch", "change some lines"],
  write: ["save to disk", "create new file", "overwrite a file"],
  grep: ["regex search", "find text in code", "search the codebase", "where is string used"],
  find: ["locate files by name", "glob pattern", "filename wildcard"],
  ls: ["list a folder", "directory listing", "what files are here"],
};

export const forServers = {
  "read_(text_)?file": ["view file contents", "open a document", "first lines of log", "cat file"],
  read_media_file: ["load a picture", "open audio recording"],
  read_multiple_files: ["batch read files", "open several documents"],
  write_file: ["save to disk", "create new file", "store text in document"],
  edit_file: ["modify a file", "replace text", "apply a patch"],
  create_directory: ["make a folder", "mkdir", "new subfolder"],
  "list_directory.*": ["list a folder", "what files are here", "folder contents"],
  list_directory_with_sizes: ["disk usage", "largest files"],
  directory_tree: ["project structure", "folder hierarchy"],
  move_file: ["rename a file", "relocate document"],
  search_files: ["locate files by name", "glob pattern", "find file"],
  get_file_info: ["when was file modified", "file permissions", "stat file"],
  list_allowed_directories: ["accessible folders", "permitted paths"],
  "create_entities|add_observations": ["remember a fact", "store a memory", "add person to graph"],
  create_relations: ["link two entities", "add relationship"],
  "delete_(entities|observations)": ["forget a fact", "remove from memory", "erase entity"],
  delete_relations: ["unlink entities", "remove relationship"],
  "read_graph|search_nodes|open_nodes": ["recall memories", "query knowledge base", "dump graph"],
  echo: ["repeat my message", "say it back"],
  get_env: ["environment variables", "show PATH variable"],
  get_sum: ["add two numbers", "arithmetic addition", "calculate total"],
  get_tiny_image: ["sample picture", "small logo"],
  gzip_file_as_resource: ["compress a file", "zip archive"],
  trigger_long_running_operation: ["slow task with progress", "start lengthy job"],
};

/** Queries for which none of those tools is relevant. */
export const unrelated = `
  book a flight; weather forecast tomorrow; order a pizza; play some music; send an email;
  translate to French; stock price quote; reserve a hotel room; call a taxi; set an alarm;
  convert currency; post a tweet; schedule a meeting; turn on the lights; chocolate cake recipe;
  latest football scores; track my parcel; pay the invoice; driving directions; buy concert tickets;
  daily horoscope; transfer money; tell me a joke; movie showtimes; doctor appointment;
  rent an apartment; water the plants; count calories; send slack message; create jira ticket;
  generate a song; capital of Australia; cancel my subscription; bitcoin wallet balance;
  get news headlines; list calendar events; update customer address; start video call;
  check battery level; refund an order; find a restaurant; search for flights; read my horoscope;
  write a poem; asdfghjkl; qwerty uiop; xkcdzz blorp; zzzz qqqq; flibber jabberwock; a8f3k2 9xq7;
  lorem ipsum dolor; wibble wobble; hjkl vbnm tyui; frobnicate the quux; 订一张机票; погода завтра;
  thank you very much; hello there; 1234567; ???`
  .split(";")
  .map((query) => query.trim());
