(* Exceptions that are caught at several levels of a recursion, and in the function that raises them. *)
exception Bottom of int

let[@inline never] work rounds =
  let sum = ref 0 in
  for i = 1 to rounds do sum := !sum * 31 + i done;
  !sum

let[@inline never] rec descend depth catching_depth =
  let below =
    if depth = 0 then raise (Bottom depth)
    else if depth = catching_depth then try descend (depth - 1) catching_depth with Bottom _ -> work 2000
    else descend (depth - 1) catching_depth in
  below + work 500

let[@inline never] find key table = try List.assoc key table with Not_found -> work 300

let () =
  let table = List.init 20 (fun i -> (i, i)) and sum = ref 0 in
  for round = 0 to 199 do
    sum := !sum + descend 6 (1 + round mod 6) + find (round mod 40) table
  done;
  print_int !sum
