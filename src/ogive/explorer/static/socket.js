// Connects the page to `ogive explore`. The tab remembers its session, so a reload or a dropped line loses nothing.
// Each view has an address after the #, so that links and Back work.

const RETRY_MS = 1000;
const LOST =
  "The connection to Python is lost. Your work is kept for as long as “ogive explore” runs, " +
  "and what you do now is sent when the connection is back.";

let socket;
const post = (event) => socket?.readyState === WebSocket.OPEN && socket.send(JSON.stringify(event));
const addressed = () => location.hash.slice(1) || "workbench";
const app = new App(document.body, post, 64, (view) => view === addressed() || history.pushState(null, "", `#${view}`));
onhashchange = () => app.open(addressed());

function connect() {
  const token = new URLSearchParams(location.search).get("token");
  const query = new URLSearchParams({ token, session: sessionStorage.getItem("ogive") ?? "" });
  socket = new WebSocket(`ws://${location.host}/events?${query}`);
  socket.onopen = () => (app.queue.idle ? app.open(addressed()) : app.queue.repeat());
  socket.onmessage = ({ data }) => {
    const reply = JSON.parse(data);
    if (sessionStorage.getItem("ogive") !== reply.session) sessionStorage.setItem("ogive", reply.session);
    app.receive(reply);
  };
  socket.onclose = () => {
    app.message.show({ text: LOST });
    setTimeout(connect, RETRY_MS);
  };
}

connect();
