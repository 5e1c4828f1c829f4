// Connects the page to a notebook's kernel, through anywidget.

export default {
  render({ model, el }) {
    // Jupyter's server refuses messages above 10 MB, and encoding adds a third.
    const app = new App(el, (event) => model.send(event), 7);
    const receive = (reply) => app.receive(reply);
    model.on("msg:custom", receive);
    app.open();
    return () => model.off("msg:custom", receive);
  },
};
