// The forms of resources. Rows of a list or a mapping are added and removed here, and sent with the form.
const CONTROL = "input:not([type=hidden]), select, textarea";

function addRow(rows) {
  const blank = rows.querySelector(":scope > template");
  const prefix = rows.dataset.rows;
  const number = blank.dataset.next++;
  const row = blank.innerHTML.replaceAll(`${prefix}-number`, number).replaceAll(`${prefix}-new`, `${prefix}-${number}`);
  blank.insertAdjacentHTML("beforebegin", row);
  blank.previousElementSibling.querySelector(CONTROL).focus();
}

function removeRow(row) {
  const rows = row.parentElement;
  row.remove();
  rows.querySelector(":scope > [data-add-row]").focus();
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-add-row]")) addRow(target.closest("[data-rows]"));
  else if (target.closest("[data-remove-row]")) removeRow(target.closest("[data-row]"));
});

// So that typing replaces the name that a rename starts from.
document.querySelector("input[autofocus]")?.select();
